"""From librdkafka's errors to reasons for waiting."""

import contextlib
from collections.abc import Iterator

from confluent_kafka import KafkaError, KafkaException

from csarf_service.waiting import Cause, WaitReason

LOGIN_ERRORS = {KafkaError._AUTHENTICATION, KafkaError._SSL, KafkaError.SASL_AUTHENTICATION_FAILED}
ACL_ERRORS = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
}
POSITION_ERRORS = {KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION}


def wait_reason(
    action: str, error: KafkaError, otherwise: Cause = "broker_unreachable"
) -> WaitReason:
    """`action` completes "Can't ..."."""
    detail = f"Can't {action}: {error.str().rstrip('.')}."
    if error.code() in LOGIN_ERRORS:
        return WaitReason("login_failed", f"{detail} The login failed: check [kafka.client].")
    if error.code() in ACL_ERRORS:
        return WaitReason("not_authorized", f"{detail} This client lacks an ACL for it.")
    return WaitReason(otherwise, detail + remedy(error))


def remedy(error: KafkaError) -> str:
    if error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
        return " Raise the topic's max.message.bytes, or lower batch.size in [kafka.client]."
    return ""


@contextlib.contextmanager
def trying_to(action: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise wait_reason(action, error.args[0]) from None
