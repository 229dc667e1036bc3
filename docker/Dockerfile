# From the top of the checkout: docker build -f docker/Dockerfile -t relevance-sidecar .
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# pip reads these, so a build can use a mirror or a folder of wheels.
ARG PIP_INDEX_URL
ARG PIP_NO_INDEX
ARG PIP_FIND_LINKS
WORKDIR /source
COPY . .
RUN python3 -m venv --without-pip /opt/sidecar \
 && python3 -m pip --python /opt/sidecar/bin/python install --no-cache-dir --constraint constraints.txt '.[service]'

FROM ${BASE}
COPY --from=build /opt/sidecar /opt/sidecar
RUN install -d -o 10001 -g 10001 /data
ENV PATH=/opt/sidecar/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8200
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["python", "-c", \
  "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8200); c.request('GET', '/_sidecar/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["sidecar"]
CMD ["serve", "--host", "0.0.0.0", "--config", "/etc/sidecar/sidecar.toml"]
