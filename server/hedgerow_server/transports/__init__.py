"""The protocols. Each adapter decodes a call, hands it to the service and encodes the answer."""
