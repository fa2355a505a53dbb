"""An OTLP/HTTP receiver for traces. It records and trips, but a span comes too late to be refused."""
