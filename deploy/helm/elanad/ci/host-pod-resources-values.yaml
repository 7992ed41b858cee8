podResources: {enabled: true, dra: true}
nvidia: {nri: true}
