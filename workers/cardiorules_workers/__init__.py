"""The Celery worker: the job task, its lease, and the sweeper."""
