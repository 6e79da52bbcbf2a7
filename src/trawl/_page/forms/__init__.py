"""HTML forms: what their controls hold, and the request that submits one."""

from .form import Form, find_form

__all__ = ["Form", "find_form"]
