"""The Flask application. It keeps no job state and does no mining."""
