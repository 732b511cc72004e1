"""One file per screen: layout and thin callbacks."""
