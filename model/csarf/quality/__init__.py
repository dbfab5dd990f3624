"""How good the decisions and the scores were."""
