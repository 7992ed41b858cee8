nvidia: {gke: true}
podResources: {enabled: true}
