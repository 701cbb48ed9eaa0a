# Uploads a file to S3 with no stored key: the AWS CLI trades the run's ID token for the role.
vars:
  role: arn:aws:iam::111122223333:role/shop-deploy
  bucket: shop-assets

tasks:
  - id: upload
    command:
      run: [aws, s3, cp, deploy.yaml, "s3://${{ vars.bucket }}/"]
      env: {AWS_ROLE_ARN: "${{ vars.role }}"}
      id_token_files: {AWS_WEB_IDENTITY_TOKEN_FILE: sts.amazonaws.com}
