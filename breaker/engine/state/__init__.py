"""What the engine stores about a fleet: its actions, subjects, meters and trips."""
