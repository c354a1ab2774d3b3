# From the repository's root: docker build --file deploy/Dockerfile --tag weir:0.1.0 .
FROM debian:12.12-slim AS build
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates make python3 python3-venv
COPY . /src
RUN make --directory /src dist \
 && mkdir /opt/weir \
 && tar --extract --file /src/dist/weir-*.tar.gz --directory /opt/weir --strip-components 1

FROM debian:12.12-slim
# The certificates are for models from the hub.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /opt/weir /opt/weir
RUN install --directory --owner 65532 --group 65532 /data
USER 65532:65532
WORKDIR /data
ENV WEIR_HOST=0.0.0.0 WEIR_DATA_DIR=/data HF_HOME=/data/huggingface
EXPOSE 8000 8001
ENTRYPOINT ["/opt/weir/bin/weir"]
CMD ["serve", "/models"]
