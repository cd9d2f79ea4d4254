# The team server with the open-source clients. Oracle's sqlplus is not included.
# Build from the repository's root: docker build -f packaging/Dockerfile -t dbcli-mcp .

FROM golang:1.27 AS build
ARG VERSION=dev
ENV CGO_ENABLED=0
WORKDIR /source
RUN go install -trimpath -ldflags '-s -w' github.com/microsoft/go-sqlcmd/cmd/modern@v1.10.0
COPY go.mod go.sum ./
COPY cmd cmd
COPY internal internal
RUN go install -trimpath -ldflags "-s -w -X main.version=${VERSION}" ./cmd/dbcli-mcp

FROM debian:trixie-slim
# hadolint ignore=DL3008
RUN apt-get update \
	&& apt-get install -y --no-install-recommends ca-certificates mariadb-client openssh-client postgresql-client \
	&& rm -rf /var/lib/apt/lists/* \
	&& useradd --uid 10001 --create-home dbcli \
	&& install -d -o dbcli /project /state
COPY --from=build /go/bin/dbcli-mcp /usr/local/bin/dbcli-mcp
COPY --from=build /go/bin/modern /usr/local/bin/sqlcmd
USER 10001
WORKDIR /project
ENV DBCLI_STATE_DIR=/state DBCLI_LISTEN=0.0.0.0:8080
VOLUME /state
EXPOSE 8080
ENTRYPOINT ["dbcli-mcp"]
CMD ["serve"]
