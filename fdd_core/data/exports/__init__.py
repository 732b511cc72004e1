"""From a historian's file to a table: files, header, roles, body, and then rows in time order."""
