# With no database and no budgets, LiteLLM checks no limit and stores nothing.
model_list:
  - model_name: gpt-4o-mini
    litellm_params: {model: openai/gpt-4o-mini, api_base: os.environ/PROVIDER_URL, api_key: made-up}
general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY
litellm_settings:
  telemetry: false
  num_retries: 0
