"""The screens of live monitoring: the overview's tiles, a unit's feed and form, and the alarm journal."""
