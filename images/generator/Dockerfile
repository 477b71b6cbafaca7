# Python with a Kafka client. It runs the data generator, and the keeper, whose code Weir supplies.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}

COPY --chown=9999:9999 requirements.txt generator.py /opt/weir/
RUN python -m pip install --no-cache-dir --requirement /opt/weir/requirements.txt
ENV PYTHONUNBUFFERED=1
USER 9999
ENTRYPOINT ["python", "/opt/weir/generator.py"]
