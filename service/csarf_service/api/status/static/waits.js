// Why the work on Kafka waits, by the service's name for the cause.

export const WAITS = {
  broker_unreachable: "the broker can't be reached",
  login_failed: "the broker refused the login",
  not_authorized: "the broker denied access",
  missing_topic: "a topic is missing",
  undelivered_outputs: "the broker hasn't taken its outputs",
  schema_registry: "the schema registry doesn't answer",
  disk: "the disk is full or can't be written",
  no_model: "there is no model yet",
  worker_silent: "the worker went silent",
};
