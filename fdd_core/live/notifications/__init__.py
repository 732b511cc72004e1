"""Telling people of alarms by e-mail, Teams, webhook or anything else that Apprise reaches."""
