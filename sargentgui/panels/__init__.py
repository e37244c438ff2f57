"""Controls that read the state and send intents."""
