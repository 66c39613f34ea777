# The server. This file has not been built yet; docs/server.md shows how to run it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package gnn-cli

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/gnn /usr/local/bin/gnn
EXPOSE 8080
# At this address the server refuses to start without a token, or else --open.
ENTRYPOINT ["/usr/local/bin/gnn", "serve", "--host", "0.0.0.0", "--port", "8080"]
CMD ["/models/model.gnn"]
