"""Sources, the monitoring loop, alarm states and notifications."""
