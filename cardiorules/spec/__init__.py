"""What a job may ask for. The same schemas check a call to the library, check a request, and document both."""
