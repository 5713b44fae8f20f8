FROM python:3.14-slim
COPY pyproject.toml requirements.txt README.md /src/
COPY crawlproj /src/crawlproj
RUN pip install --no-cache-dir '/src[dask,scrapyd]' && useradd --create-home crawlproj
USER crawlproj
WORKDIR /home/crawlproj
ENV CRAWLPROJ_HOME=/home/crawlproj/home
RUN mkdir home && python -m crawlproj.focus.model_files
CMD ["scrapyd", "--pidfile="]
