"""What a server and a client share: the .proto files, and rows, answers and errors on the wire."""
