"""Rendering the chart, and reading Kubernetes resources as a cluster would."""

import json
import os
import subprocess
from pathlib import Path

import yaml

REPOSITORY = Path(__file__).parents[2]
CHART = REPOSITORY / "helm"


def run(*command, succeeds=True, **options):
    """Run a command, and return its output, or its complaint if it is meant to fail."""
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result.stdout if succeeds else result.stderr


def bare_environment(**variables):
    """An environment with none of the settings, credentials or clusters of whoever runs the tests."""
    return {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | variables


def render(**values):
    text = run("helm", "template", "ward", CHART, "--values", "-", input=json.dumps(values))
    return [resource for resource in yaml.safe_load_all(text) if resource]


def of_kind(kind, resources):
    return [resource for resource in resources if resource["kind"] == kind]


def pods_of(resources):
    """The pod templates, by component."""
    templates = [owner["spec"]["template"] for owner in of_kind("Deployment", resources) + of_kind("Job", resources)]
    return {template["metadata"]["labels"]["app.kubernetes.io/component"]: template for template in templates}


def container_of(pod):
    (container,) = pod["spec"]["containers"]
    return container


def variables_of(pod):
    """The variables whose values the chart itself writes."""
    return {variable["name"]: variable["value"] for variable in container_of(pod)["env"] if "value" in variable}


def _selects(policy, pod):
    selector = policy["spec"]["podSelector"]
    labels = pod["metadata"]["labels"]
    if not selector["matchLabels"].items() <= labels.items():
        return False
    return all(labels.get(term["key"]) in term["values"] for term in selector.get("matchExpressions", []))


def may_connect(pod, port, policies, peer=None):
    """Whether the network `policies` let a pod reach a TCP port: at `peer`, or without one, everywhere."""
    binding = [policy for policy in policies if _selects(policy, pod) and "Egress" in policy["spec"]["policyTypes"]]
    if not binding:
        return True
    for policy in binding:
        for rule in policy["spec"]["egress"]:
            ports = [one["port"] for one in rule.get("ports", []) if one.get("protocol", "TCP") == "TCP"]
            port_fits = not rule.get("ports") or port in ports
            peer_fits = not rule.get("to") or peer in rule["to"]
            if port_fits and peer_fits:
                return True
    return False
