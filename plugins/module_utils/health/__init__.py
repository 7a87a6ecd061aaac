"""The health of running apps. Importing the package registers its rules, so that `ignore` knows their ids."""

from .rules import HEALTH

__all__ = ["HEALTH"]
