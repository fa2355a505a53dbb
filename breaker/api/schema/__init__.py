"""One OpenAPI document: the operator API from its views, the agent API from `agent_api.yaml`."""
