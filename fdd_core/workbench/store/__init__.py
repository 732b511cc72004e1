"""What the workbench keeps in a workspace."""
