FROM python:3.11-slim-trixie AS build
RUN python -m venv /opt/breaker
WORKDIR /src
COPY requirements.txt ./
RUN /opt/breaker/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY breaker breaker
COPY dashboard dashboard
RUN /opt/breaker/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-trixie
# `breaker backup` needs a pg_dump at least as new as the server. Debian 13 has 17, as in docker-compose.yml.
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home breaker \
    && install -d -o breaker -g breaker -m 700 /data
COPY --from=build /opt/breaker /opt/breaker
ENV PATH=/opt/breaker/bin:$PATH BREAKER_HOME=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["breaker", "serve", "--host", "0.0.0.0"]
