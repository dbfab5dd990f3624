"""The decode stage: from messages to a batch."""
