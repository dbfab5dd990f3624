from tests.service.api.conftest import client_of, cluster

__all__ = ["client_of", "cluster"]
