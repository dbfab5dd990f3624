"""The ledger stage: transactions that wait for their labels."""
