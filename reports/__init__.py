"""From a ledger to figures and pages."""
