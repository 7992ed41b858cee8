kind: Deployment
discovery: {allNamespaces: true}
