"""What the screens share: figures, tables, forms, reports, HTTP routes and login."""
