"""From the bytes that a user has to records, whatever the file's name, encoding or format."""
