# From the top of the repository: docker build -f deploy/Dockerfile -t tailrace .
FROM node:24-slim AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
COPY --from=build /source /opt/tailrace
RUN ln -s /opt/tailrace/dist/src/cli/main.js /usr/local/bin/tailrace && install -d -o node -g node /data
# Listening beyond loopback is refused without TAILRACE_TOKEN or another credential.
ENV TAILRACE_HOST=0.0.0.0 TAILRACE_DATA_DIR=/data
USER 1000:1000
VOLUME /data
EXPOSE 8787
# Only 69, for no answer, is a failure: a halted gateway must stay up to say why.
HEALTHCHECK --start-period=5m CMD tailrace status >/dev/null; test $? -ne 69
ENTRYPOINT ["tailrace"]
CMD ["serve"]
