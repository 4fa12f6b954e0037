import base64
import json

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def test_an_approved_certificate_request_is_signed(lab, namespace):
    subject = x509.Name.from_rfc4514_string("CN=ada")
    key = ec.generate_private_key(ec.SECP256R1())
    request = x509.CertificateSigningRequestBuilder().subject_name(subject).sign(key, hashes.SHA256())
    spec = {
        "request": base64.b64encode(request.public_bytes(serialization.Encoding.PEM)).decode(),
        "signerName": "kubernetes.io/kube-apiserver-client",
        "usages": ["client auth"],
    }
    kind = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
    lab.apply(json.dumps({**kind, "metadata": {"name": namespace}, "spec": spec}))

    lab.kubectl("certificate", "approve", namespace)

    signed = lab.wait_for(lambda: lab.kubectl("get", "csr", namespace, "-o=jsonpath={.status.certificate}"))
    lab.kubectl("delete", "csr", namespace)
    assert x509.load_pem_x509_certificate(base64.b64decode(signed)).subject == subject
