"""Files and simulated payments, played through the pipeline or sent to Kafka."""
