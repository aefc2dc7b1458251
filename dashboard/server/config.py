"""The settings of the demo's Superset. Everything that it writes is in SUPERSET_HOME."""

import logging
import os
import secrets

SECRET_KEY = secrets.token_urlsafe(42)
GUEST_TOKEN_JWT_SECRET = secrets.token_urlsafe(42)
SQLALCHEMY_DATABASE_URI = (
    f"sqlite:///{os.environ['SUPERSET_HOME']}/superset.db?check_same_thread=false"
)
LOG_LEVEL = logging.ERROR
# Browsers share cookies among the ports of a host.
SESSION_COOKIE_NAME = "pg_textmine_demo"

# Superset's own policy lets its pages load a tracking pixel and fonts from other sites.
TALISMAN_CONFIG = {
    "content_security_policy": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "blob:", "data:"],
        "worker-src": ["'self'", "blob:"],
        "style-src": ["'self'", "'unsafe-inline'"],
        "script-src": ["'self'", "'strict-dynamic'"],
    },
    "content_security_policy_nonce_in": ["script-src"],
    "force_https": False,
    "session_cookie_secure": False,
}
