# Scrapes one Breaker installation. Every server gives the same figures, so list one address only.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: breaker
    authorization:
      # breaker token create --user NAME --scopes read > breaker.token
      credentials_file: breaker.token
    static_configs:
      - targets: ["127.0.0.1:8000"]
