# A sandbox's image. Add the compilers and tools that your agent needs: its pod has no route out to fetch any.
FROM python:3.15-slim

COPY requirements.txt /app/
RUN pip install --no-cache-dir --no-deps --requirement /app/requirements.txt
COPY server.py /app/

# Every sandbox runs as this user. Its class makes the root read-only, and /workspace and /tmp writable.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["python3", "/app/server.py"]
