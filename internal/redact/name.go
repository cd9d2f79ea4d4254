package redact

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// A nameClass says what a column, key or setting holds, judged by its name.
type nameClass int

const (
	ordinaryName nameClass = iota
	// tokenName holds a credential, but a number under it is a count, as in input_token.
	tokenName
	// secretName holds a credential even if the value is a number.
	secretName
)

// The lists are separated by white space. Suffixes match the joined words of a
// name, so that api_key, apiKey and APIKEY are equal.
const (
	secretSuffixes = `password passwords passwd pwd passphrase passcode secret secrets apikey apikeys secretkey privatekey privkey
		accesskey encryptionkey signingkey sessionkey authkey masterkey activationkey hmackey clientkeydata sslkeydata
		recoverycode recoverycodes backupcode backupcodes totpseed otpseed totpkey otpkey seedphrase
		connectionstring connstring connstr conninfo authenticationstring secretkeybase
		databaseurl databaseuri dburl dburi connectionurl connectionuri jdbcurl redisurl mongouri mongodburi amqpurl smtpurl brokerurl`
	tokenSuffixes = `token credential credentials`
	// These are credentials only as a whole last word: dsn, but not feedsn.
	secretLastWords = `pw jwt dsn creds`
	// passwordHashNames are password equivalents, matched as the whole last word or two: nt_hash, but not content_hash.
	passwordHashNames = `ha1 nthash ntlmhash lmhash srpverifier scramverifier passwordverifier`
	// passQualifiers make "pass" a password: smtp_pass, but not boarding_pass.
	passQualifiers = `user db database smtp imap pop mail email ftp sftp ssh ldap bind proxy admin root auth login account api key
		keystore cert http sql mysql pg redis server client hashed encrypted enc plain old new temp tmp`
	// encodingWords say how a credential is stored, and may follow it.
	encodingWords = `hash hashed digest salt enc encrypted ciphertext crypt crypted plain plaintext cleartext value md sha bcrypt argon
		old new confirmation b base hex pem der json raw bytes blob`
	// nonCredentialSuffixes name cursors and currencies.
	nonCredentialSuffixes = `pagetoken continuationtoken synctoken searchtoken basetoken quotetoken`
	nonCredentialNames    = `fromtoken totoken`
	flagPrefixes          = `is has must need needs require requires use uses allow show force skip`
)

// IsCredentialName reports whether the name of a column, key or setting says
// that it holds a credential. The last word decides: reset_token is a token, and
// token_count is a count.
func IsCredentialName(name string) bool { return classifyName(name) != ordinaryName }

// IsNumericCredentialName reports whether even a number under name is a credential, as
// under passcode. Under input_token, failed_passwords and max_secret it is a count.
func IsNumericCredentialName(name string) bool { return classifyName(name) == secretName }

func isCountName(name string) bool {
	const countPrefixes = `n num count total max min failed`
	parts := words.Split(name)
	last := parts[len(parts)-1]
	return containsField(countPrefixes, parts[0]) || strings.HasSuffix(last, "s") && !strings.HasSuffix(last, "pass")
}

func classifyName(name string) nameClass {
	parts := splitName(name)
	if len(parts) > 1 && containsField(flagPrefixes, parts[0]) {
		return ordinaryName
	}
	for len(parts) > 0 {
		switch class := classifyWords(parts); {
		case class == secretName && isCountName(name):
			return tokenName
		case class != ordinaryName:
			return class
		}
		parts = trimEncodingWord(parts)
	}
	return ordinaryName
}

// splitName returns the words of name without its numbers, except that ha1 stays one word.
func splitName(name string) []string {
	parts := words.Split(name)
	for i := 1; i < len(parts); i++ {
		if parts[i-1] == "ha" && parts[i] == "1" {
			parts[i-1] = "ha1"
		}
	}
	return slices.DeleteFunc(parts, func(word string) bool { return word[0] >= '0' && word[0] <= '9' })
}

func classifyWords(parts []string) nameClass {
	joined, last := strings.Join(parts, ""), parts[len(parts)-1]
	switch {
	case hasSuffixField(nonCredentialSuffixes, joined), containsField(nonCredentialNames, joined):
		return ordinaryName
	case hasSuffixField(secretSuffixes, joined), containsField(secretLastWords, last), joined == "pass", joined == "userpw":
		return secretName
	case containsField(passwordHashNames, last), containsField(passwordHashNames, strings.Join(parts[max(0, len(parts)-2):], "")):
		return secretName
	case last == "pass" && containsField(passQualifiers, parts[len(parts)-2]):
		return secretName
	case strings.HasSuffix(last, "pass") && containsField(passQualifiers, strings.TrimSuffix(last, "pass")):
		return secretName
	case hasSuffixField(tokenSuffixes, joined):
		return tokenName
	}
	return ordinaryName
}

// trimEncodingWord removes a final word such as hash, which may be joined to the
// previous one as in passwordhash. It returns nil if there is none.
func trimEncodingWord(parts []string) []string {
	const minJoinedLength = 2 // "b" is an encoding only as a word of its own, as in b64
	lastIndex := len(parts) - 1
	for encoding := range strings.FieldsSeq(encodingWords) {
		switch rest, found := strings.CutSuffix(parts[lastIndex], encoding); {
		case found && rest == "":
			return parts[:lastIndex]
		case found && len(encoding) >= minJoinedLength && !containsField(encodingWords, parts[lastIndex]):
			parts[lastIndex] = rest
			return parts
		}
	}
	return nil
}

func containsField(list, word string) bool {
	for field := range strings.FieldsSeq(list) {
		if field == word {
			return true
		}
	}
	return false
}

func hasSuffixField(list, word string) bool {
	for field := range strings.FieldsSeq(list) {
		if strings.HasSuffix(word, field) {
			return true
		}
	}
	return false
}
