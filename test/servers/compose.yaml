# Real servers for the tests in this folder. They have no passwords, so they listen on loopback alone.
services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_HOST_AUTH_METHOD: trust
    ports:
      - 127.0.0.1:15432:5432
    healthcheck:
      test: pg_isready --host 127.0.0.1
      interval: 2s
      retries: 30

  kurrentdb:
    image: kurrentplatform/kurrentdb:26.1.1
    environment:
      KURRENTDB_INSECURE: "true"
    ports:
      - 127.0.0.1:12113:2113
