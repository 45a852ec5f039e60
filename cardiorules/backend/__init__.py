"""What the service and the workers share: settings, logs, SQL records, stored objects and the broker."""
