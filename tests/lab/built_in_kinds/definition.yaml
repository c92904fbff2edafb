apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: topics.queues.example.test}
spec:
  group: queues.example.test
  scope: Namespaced
  names: {kind: Topic, plural: topics}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
