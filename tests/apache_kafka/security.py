"""A broker that wants SCRAM over TLS, and enforces ACLs."""

import subprocess

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests.tools import require
from tests.waiting import eventually

_SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required;"


def secure_settings(folder):
    """Logins are on the HOST listener. The tests' own clients use the other, with no limits."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [require("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    (folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    return {
        "listener.security.protocol.map": "CONTAINERS:PLAINTEXT,HOST:SASL_SSL,CONTROLLER:PLAINTEXT",
        "listener.name.host.sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.host.scram-sha-512.sasl.jaas.config": _SCRAM,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore.pem",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }


class User:
    """An ACL is a kind of resource, its name and an operation: ("TOPIC", "scores", "WRITE")."""

    def __init__(self, cluster, name, password):
        self._admin, self._principal = cluster.admin, f"User:{name}"
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        credential = UserScramCredentialUpsertion(name, scram, password.encode())
        self._admin.alter_user_scram_credentials([credential])[name].result()
        self._acls = set()

    def allow_only(self, acls):
        new, old = set(acls) - self._acls, self._acls - set(acls)
        if new:
            self._finish(self._admin.create_acls([self._binding(AclBinding, *a) for a in new]))
        if old:
            filters = [self._binding(AclBindingFilter, *acl) for acl in old]
            self._finish(self._admin.delete_acls(filters))
        self._acls = set(acls)
        eventually(lambda: self._enforced() == self._acls)

    def _enforced(self):
        found = self._admin.describe_acls(self._binding(AclBindingFilter, "ANY", None, "ANY"))
        return {(acl.restype.name, acl.name, acl.operation.name) for acl in found.result()}

    def _binding(self, kind, resource, name, operation):
        where = ResourceType[resource], name, ResourcePatternType.LITERAL
        return kind(*where, self._principal, "*", AclOperation[operation], AclPermissionType.ALLOW)

    def _finish(self, requests):
        for request in requests.values():
            request.result()
