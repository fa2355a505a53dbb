"""The pages that set Breaker up and account for it: policy, audit log and settings."""
