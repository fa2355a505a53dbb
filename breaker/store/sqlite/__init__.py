"""Django's SQLite backend, made durable and fair to writers in other processes."""
