"""What the workbench screens and the reports share."""
