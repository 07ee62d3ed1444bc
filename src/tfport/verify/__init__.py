"""Compares a written file, run on its runtime, with the unoptimised IR in NumPy."""

from tfport.verify.check import Subject, verify
from tfport.verify.runner import Runner

__all__ = ["Runner", "Subject", "verify"]
