"""The APIs: requests from bytes, and answers to bytes. They know no transport."""
